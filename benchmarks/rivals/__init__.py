"""The methods that skregion is compared with."""
