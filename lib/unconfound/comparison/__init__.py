"""Which model resists the shortcut in this table? Split it, train what the time allows, judge, and write a report."""
