"""Word files, spreadsheets and PDFs as text. Only a child process imports the libraries that parse them."""
