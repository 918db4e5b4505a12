package gpu

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"strings"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

const twoGPUs = `test "$*" = "-x -q" && cat <<END
<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
<nvidia_smi_log><gpu id="00:04.0"><minor_number>1</minor_number></gpu>
<gpu id="00:05.0"><minor_number>0</minor_number></gpu></nvidia_smi_log>
END`

func TestWhereDevicesComeFrom(t *testing.T) {
	for _, tc := range []struct {
		script string
		values map[string]string
		want   string
	}{
		{twoGPUs, nil, "[0 1] [] <nil>"},
		{twoGPUs, map[string]string{keyAllowed: " 3:0, 7:1 ,"}, "[3 7] [] <nil>"},
		{twoGPUs, map[string]string{keyPlugins: "yarn.io/fpga"}, `no plugin "yarn.io/fpga"`},
		{twoGPUs, map[string]string{keyPlugins: " "}, "[0 1 2] [] <nil>"},
		{twoGPUs, map[string]string{keyDocker: "nvidia-docker-v2"}, "there is no Docker daemon"},
		{twoGPUs, map[string]string{keyAllowed: "0,1"}, `"0" is not INDEX:MINOR`},
		{twoGPUs, map[string]string{keyAllowed: "0:0,0:1"}, "device 0 is there twice"},
		{twoGPUs, map[string]string{keyProgram: "/no/such/nvidia-smi"}, "no such file"},
		{twoGPUs, map[string]string{keyTimeout: "soon"}, "not a length of time"},
		{"echo no driver; exit 9", nil, `exit status 9: "no driver"`},
		{"exit 9", map[string]string{keyPlugins + ".fail-fast": "false"}, "[] [] <nil>"},
		{"echo '<nvidia_smi_log/>'", nil, "lists none"},
		{"echo words", nil, "is not XML"},
		{"yes", nil, "more than the limit of 4 MiB"},
		{"exec sleep 60", map[string]string{keyTimeout: "20"}, "did not answer within 20ms"},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(dir+"/nvidia-smi", []byte("#!/bin/sh\n"+tc.script+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		values := map[string]string{keyPlugins: Resource, keyProgram: dir}
		maps.Copy(values, tc.values)
		r := conf.FromMap(values).Reader()
		settings := ReadSettings(r, yarn.ResourceTypes{Resource}, yarn.Resource{1, 1, 3}, gpuSection(nil))
		devices, err := Find(t.Context(), settings, slog.New(slog.DiscardHandler))
		all, _ := devices.Choose(devices.Count, nil)
		if got := fmt.Sprint(all, r.Warnings(), errors.Join(r.Err(), err)); !strings.Contains(got, tc.want) {
			t.Errorf("%v: got %s, want %s", tc.values, got, tc.want)
		}
	}
}
