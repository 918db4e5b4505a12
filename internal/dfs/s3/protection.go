package s3

// Protection returns the settings that say how a bucket's new objects are encrypted and who may read them, whichever client
// writes them. They are under their names for all buckets, and may hold a secret.
func (s Settings) Protection(bucket string) map[string]string {
	o := s.options(bucket)
	return map[string]string{
		keyPrefix + "encryption.algorithm": o.String(encryptionAlgorithmKey(o), ""),
		keyPrefix + "encryption.key":       o.String(encryptionKeySetting(o), ""),
		keyPrefix + "encryption.context":   o.secret("encryption.context"),
		keyPrefix + "acl.default":          o.text("acl.default"),
	}
}
