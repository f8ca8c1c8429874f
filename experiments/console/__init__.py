"""What the commands do and print. A command imports its module from here only when it runs."""
