"""The kernel behind checked, typed objects. The packages above this one never see its rows."""
