"""What happened in one conversation?"""
