"""What leaves the page or a command as a file: pictures, tables and pages to share."""
