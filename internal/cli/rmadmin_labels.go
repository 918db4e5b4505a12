package cli

var labelOptions []option
