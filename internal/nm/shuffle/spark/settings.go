package spark

import (
	"slices"

	"heddle/internal/conf"
)

const authenticateSetting = "spark.authenticate"

// Settings are those of Spark's YarnShuffleService that mean something here.
type Settings struct{ authenticate bool }

// ReadSettings reads all but the port, and warns of the service's other settings.
func ReadSettings(r *conf.Reader) Settings {
	for _, name := range []string{
		"spark.authenticate.enableSaslEncryption", "spark.network.sasl.serverAlwaysEncrypt",
		"spark.network.crypto.enabled", "spark.ssl.rpc.enabled",
	} {
		if r.Protection(name, false) {
			r.Fail(name, "an encrypted shuffle is not implemented and is unsafe to ignore", "to run without it, set it to false")
		}
	}
	for _, name := range slices.Concat(r.Names("spark.shuffle."), r.Names("spark.yarn.shuffle.")) {
		if name != "spark.shuffle.service.port" {
			r.Ignore(name, "the built-in shuffle service has no such setting, and ignores it")
		}
	}
	return Settings{authenticate: r.Protection(authenticateSetting, false)}
}
