"""From files to records or a corpus. It imports no other folder."""
