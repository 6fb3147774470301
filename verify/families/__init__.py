"""Claims in every dimension: derivations for all of them, and single cases one by one."""
