package rm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"

	"heddle/internal/bom"
	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

const (
	profilesKey     = prefix + "resource-profiles.enabled"
	profilesFileKey = prefix + "resource-profiles.source-file"
)

// readProfiles returns nil if resource profiles are switched off. Hadoop: ResourceProfilesManagerImpl.
func readProfiles(r *conf.Reader, settings sched.Settings) yarn.ResourceProfiles {
	file := r.String(profilesFileKey, "resource-profiles.json")
	if !r.Bool(profilesKey, false) {
		return nil
	}
	path := cmp.Or(r.Config().Path(file), file)
	text, err := os.ReadFile(path)
	if err != nil {
		r.Fail(profilesKey, err.Error(), "write the profiles there, name their file in "+profilesFileKey+", or switch this off")
		return nil
	}
	profiles, err := parseProfiles(text, settings.Types)
	if err != nil {
		r.Fail(profilesKey, path+": "+err.Error(), `write it like {"default": {"memory-mb": 2048, "vcores": 2}}`)
		return nil
	}
	profiles["minimum"] = settings.MinSize
	profiles["maximum"] = settings.MaxSize
	return profiles
}

func parseProfiles(text []byte, types yarn.ResourceTypes) (yarn.ResourceProfiles, error) {
	text, err := bom.Decode(text, encoding.Nop)
	if err != nil {
		return nil, err
	}
	var written map[string]json.RawMessage
	if err := json.Unmarshal(text, &written); err != nil {
		return nil, err
	}
	profiles := yarn.ResourceProfiles{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if written[name][0] != '{' { // Hadoop's own example has its licence in a list
			continue
		}
		if name == "" || name == "minimum" || name == "maximum" {
			return nil, fmt.Errorf("no profile may be named %q; minimum and maximum are the scheduler's limits", name)
		}
		profiles[name], err = parseProfile(written[name], types)
		if err != nil {
			return nil, fmt.Errorf("the profile %.80q: %w", name, err)
		}
	}
	if _, found := profiles["default"]; !found {
		return nil, errors.New("there is no profile named default")
	}
	return profiles, nil
}

func parseProfile(text []byte, types yarn.ResourceTypes) (size yarn.Resource, err error) {
	var amounts map[string]json.RawMessage
	if err := json.Unmarshal(text, &amounts); err != nil {
		return size, err
	}
	if amounts[yarn.MemoryName] == nil || amounts[yarn.VCoresName] == nil {
		return size, errors.New("it must have memory-mb and vcores")
	}
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		i, known := types.Index(name)
		if !known {
			return size, fmt.Errorf("%.80q is not in yarn.resource-types", name)
		}
		amount := strings.Trim(string(amounts[name]), `"`)
		if i == yarn.Memory { // Hadoop drops any unit, and so takes 4Gi for 4 MB
			amount = strings.TrimSuffix(amount, "Mi")
		}
		size[i], err = strconv.ParseInt(amount, 10, 64)
		if err != nil || size[i] < 0 || size[i] > yarn.MaxAmount {
			return size, fmt.Errorf("%s is %.40s, not a whole number from 0 to %d with no unit", name, amounts[name], yarn.MaxAmount)
		}
	}
	return size, nil
}

// ResourceProfiles are as at start-up. Hadoop: ClientRMService.getResourceProfiles.
func (c *clientRMService) ResourceProfiles(context.Context) (yarn.ResourceProfiles, error) {
	if c.profiles == nil {
		return nil, yarn.ErrFeatureOff.Errorf("resource profiles are switched off; set %s to true", profilesKey)
	}
	return c.profiles, nil
}
