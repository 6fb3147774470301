"""The densities of Emilion (SDA 2017), derived from gammas by change of variables."""
