package settings

var allocationEntries []Entry
