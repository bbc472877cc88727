# Only the first fields of the stock message, so unlike the other doubles it is not wire-compatible.
string name
string state
string type
string[] claimed_interfaces
