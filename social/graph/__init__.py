"""Who follows and blocks whom, and members' profiles."""
