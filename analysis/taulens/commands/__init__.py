"""How a command is declared, and the options and output that commands share."""
