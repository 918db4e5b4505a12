package cli

var failoverOptions []option
