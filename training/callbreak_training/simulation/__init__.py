"""The trainer's compiled code: the only part of it that sees the kernel's rows."""
