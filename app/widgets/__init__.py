"""Forms of Panel's widgets, and components for what Panel has no widget for."""
