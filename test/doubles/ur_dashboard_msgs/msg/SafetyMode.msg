uint8 mode
