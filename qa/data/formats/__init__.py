"""The layouts of users' files, and placing their labels in the text."""
