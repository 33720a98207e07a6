"""What people touch: the dashboard and the command line. Installed as `psdcore_app`."""
