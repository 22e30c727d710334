"""What every part needs on the host: processes, sockets, plugins and the table of run options."""
