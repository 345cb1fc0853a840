"""The forget pipeline: choosing memories, then erasing, archiving or demoting them."""
