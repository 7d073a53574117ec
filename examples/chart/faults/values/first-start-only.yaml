# Needs --drill restart.
database: {prepare: mkdir /data/tables}
