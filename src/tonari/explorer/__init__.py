"""The server and the page behind `tonari explore`. All of it is private, the routes included."""
