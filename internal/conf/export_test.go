package conf

// What the catalogue of settings needs to see.

func (c *Config) KnownNames() []string     { return c.knownNames() }
func (c *Config) WasRead(name string) bool { return c.usage.wasRead(name) }
func ConcernsADaemon(name string) bool     { return concerns(name) != neither }

func SecuritySettingNames() (names []string) {
	for name := range securitySettings {
		names = append(names, name)
	}
	return names
}
