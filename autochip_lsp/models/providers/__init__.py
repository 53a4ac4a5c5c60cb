"""The providers' SDKs behind one interface."""
