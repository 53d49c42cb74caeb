package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// story tells a forecast's creates and deletes, and the reason for which it rests.
func story(t *testing.T, d decision) string {
	require.NotEmpty(t, d.Forecast)
	var words []string
	for _, m := range d.Forecast {
		switch m.Action {
		case "create":
			words = append(words, fmt.Sprintf("+%d%v", m.Count, m.Domains))
		case "delete":
			words = append(words, "-"+strings.Join(m.Machines, ","))
		}
	}
	return strings.ReplaceAll(strings.Join(append(words, d.Forecast[len(d.Forecast)-1].Reason), " "), "demo-cp-", "")
}

func TestForecast(t *testing.T) {
	d := answer(t, "", "-forecast", "testdata/broken-api-server.yaml").Decisions[0]
	assert.Equal(t, "-f4d2t +1[fd-a] -mcj7n +1[fd-b] -xpv6v +1[fd-c] -9hfgq Settled", story(t, d))
	assert.Equal(t, d.step, d.Forecast[0].step)

	assert.Equal(t, "BrokenMachine", story(t, answer(t, "", "-forecast", "testdata/stuck-rollout.yaml").Decisions[0]))
	assert.NotContains(t, command("", "-o", "json", "testdata/stuck-rollout.yaml").stdout, "forecast")
}

func TestAnUpdateInPlaceIsWaitedForUntilItIsStuck(t *testing.T) {
	text := strings.Replace(recording(t, "broken-api-server"), "\"False\"\n      type: Updating", "\"True\"\n      type: Updating", 1)
	d := answer(t, text, "-forecast").Decisions[0]
	assert.Equal(t, "wait Updating", d.Action+" "+d.Reason)
	assert.Contains(t, d.Message, "demo-cp-9hfgq")
	assert.Equal(t, "Updating", answer(t, text, "-now", "2026-12-25T18:10:16Z").Decisions[0].Reason, "it has an hour")
	assert.Equal(t, "-f4d2t +1[fd-a] -mcj7n +1[fd-b] -xpv6v Settled", story(t, d), "the updated machine stays")

	for _, args := range [][]string{{"-now", "2026-12-25T18:10:18Z"}, {"-lose", "fd-c"}} {
		d = answer(t, text, append(args, "-forecast")...).Decisions[0]
		assert.Equal(t, "blocked UpdateStuck", d.Action+" "+d.Reason, args)
		assert.Contains(t, d.Remedy, "demo-cp-9hfgq", args)
		assert.Equal(t, "UpdateStuck", story(t, d), args)
	}
}

func TestForecastOfADeployment(t *testing.T) {
	text := strings.ReplaceAll(recording(t, "workers-shrink"), "    replicas: 6\n", "    replicas: 12\n")
	r := answer(t, text, "-forecast")
	assert.Equal(t, "+2[] +1[] Settled", story(t, r.Deployments[0]))
	assert.Contains(t, r.Notes[0], "A forecast assumes")
}

func TestAHealthCheckRunsBesideTheForecast(t *testing.T) {
	text := recording(t, "health-check")
	assert.Equal(t, "Degraded", story(t, answer(t, text, "-forecast").Deployments[0]), "its breaker is open")

	text = strings.ReplaceAll(text, "unhealthyLessThanOrEqualTo: 20%", "unhealthyLessThanOrEqualTo: 50%")
	assert.Regexp(t, `^-.* Settled$`, story(t, answer(t, text, "-forecast").Deployments[0]))
	assert.Contains(t, command(text, "-forecast").stdout, "Forecast. MachineHealthCheck/mhc/demo-workers marks machines")
}

func TestLose(t *testing.T) {
	r := answer(t, "", "-now", "2026-12-25T18:00:00Z", "-lose", "fd-b", "-lose", "fd-c", "-forecast", "testdata/broken-api-server.yaml")
	assert.Equal(t, "blocked", r.Decisions[0].Action)
	assert.Equal(t, "QuorumLost", story(t, r.Decisions[0]))

	for _, domain := range []string{"fd-x", ""} {
		assert.Equal(t, result{1, "", fmt.Sprintf(`explain: -lose: the failure domain %q appears nowhere in the input, which has ["fd-a" "fd-b" "fd-c"]`+"\n", domain)},
			command("", "-lose", domain, "testdata/broken-api-server.yaml"))
	}
}

func TestLosingEtcdsMajorityIsBlocked(t *testing.T) {
	// Nothing is outdated or marked, so only the lost quorum calls for attention. Two of the three are in fd-a.
	items, _ := itemsOf(t, recording(t, "broken-api-server"))
	items = slices.DeleteFunc(items, func(item string) bool { return strings.Contains(item, `"name":"demo-cp-f4d2t"`) })
	text := strings.NewReplacer(`"failureDomain":"fd-b"`, `"failureDomain":"fd-a"`, `"status":"False","type":"UpToDate"`, `"status":"True","type":"UpToDate"`).Replace(strings.Join(items, ""))
	require.Equal(t, "Settled", story(t, answer(t, text, "-forecast").Decisions[0]))
	assert.Equal(t, "Degraded", story(t, answer(t, text, "-forecast", "-lose", "fd-c").Decisions[0]))

	d := answer(t, text, "-forecast", "-lose", "fd-a").Decisions[0]
	assert.Equal(t, "blocked", d.Action)
	assert.Equal(t, "QuorumLost", story(t, d))
	assert.Equal(t, "blocked", d.Forecast[len(d.Forecast)-1].Action)
	assert.NotEmpty(t, d.Remedy)

	d = answer(t, "", "-forecast", "-lose", "fd-a", "testdata/workers-shrink.yaml").Decisions[0]
	assert.Equal(t, "blocked", d.Action, "its only server")
	assert.Equal(t, "blocked", d.Forecast[len(d.Forecast)-1].Action)
}

func TestRepairsIntoALostDomainWouldNeverEnd(t *testing.T) {
	text := strings.ReplaceAll(recording(t, "health-check"), "unhealthyLessThanOrEqualTo: 20%", "unhealthyLessThanOrEqualTo: 100%")
	text = regexp.MustCompile(`(?m)^ +failureDomain: .*\n`).ReplaceAllString(text, "")
	text = regexp.MustCompile(`(?m)^( +)clusterName: demo\n`).ReplaceAllString(text, "${0}${1}failureDomain: fd-b\n")
	r := answer(t, text, "-lose", "fd-b", "-forecast", "-", "testdata/health-check.nodes.yaml")
	assert.Len(t, r.Checks[0].Unhealthy, 10)
	assert.Equal(t, "Degraded", story(t, r.Deployments[0]))
	assert.Contains(t, r.Notes, "MachineDeployment/mhc/demo-md-0: the forecast leaves out MachineHealthCheck/mhc/demo-workers, because its repairs would not bring the pool to rest.")
}
