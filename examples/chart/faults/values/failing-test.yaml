test: {path: /cgi-bin/basket}
