"""What the sides report, in terms that mean the same in every framework."""
