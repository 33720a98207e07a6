"""Results as charts, and charts as HoloViews elements."""
