"""Reading files, casting columns, counting rows, design matrices and simulators."""
