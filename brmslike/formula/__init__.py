"""R's formula grammar and term algebra. Text is parsed, never evaluated as Python."""
