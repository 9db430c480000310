"""What a run counted, and the files that it leaves."""
