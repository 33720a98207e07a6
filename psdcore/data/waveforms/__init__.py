"""From a digitizer's samples to integrals over two gates, and to the gates that separate best."""
