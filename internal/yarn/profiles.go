package yarn

// ResourceProfiles are sizes of containers, by name. A client looks one up, and then asks for that size.
// Hadoop: ResourceProfilesManager.
type ResourceProfiles map[string]Resource
