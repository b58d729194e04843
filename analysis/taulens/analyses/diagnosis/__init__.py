"""Where and how do simulations fail?"""
