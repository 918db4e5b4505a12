package limits

import "heddle/internal/conf"

func canUseHierarchy(s Settings) error {
	parent, err := findCgroup(s)
	if err != nil {
		return err
	}
	for _, dir := range parent.dirs() {
		if err := conf.CanWriteIn(dir); err != nil {
			return err
		}
	}
	return nil
}
