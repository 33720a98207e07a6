"""The dashboard and the command line. Installed as `psdcore_app`."""
