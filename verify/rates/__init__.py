"""Contraction rates, solved from the balance between prior mass, entropy and remainder."""
