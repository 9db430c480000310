"""Reading in the browser: who may read what, members' places, their library and downloads."""
