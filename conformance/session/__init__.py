"""One cluster for a whole pytest run, however many xdist workers there are."""
