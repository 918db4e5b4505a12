package limits

func canUseHierarchy(Settings) error { return errNoCgroups }
