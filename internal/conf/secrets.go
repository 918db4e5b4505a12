package conf

// What counts as a secret, wherever settings are shown.
const (
	// SensitiveKey holds the site's own patterns for the names of secrets.
	SensitiveKey = "hadoop.security.sensitive-config-keys"
	// AlwaysSensitive is wider than Hadoop's default, and holds whatever SensitiveKey says.
	AlwaysSensitive = `(?i)secret|passw|credential|token$|oauth|key$|\.key\.|\.sas\.|zk[.-]auth|\.auth$|sensitive-config-keys`
	// ShortestSecret keeps a sensitive setting that is just "true" or "false" from masking every other that is.
	ShortestSecret = 6
)
