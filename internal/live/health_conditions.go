package live

import (
	"cmp"
	"slices"
	"strings"
)

const (
	readyCondition         = "Ready"
	availableCondition     = "Available"
	progressingCondition   = "Progressing"
	deadlineExceededReason = "ProgressDeadlineExceeded"
)

// isPositive reports whether a healthy object has this condition only with the status True.
func (c condition) isPositive() bool {
	switch c.Type {
	case readyCondition, availableCondition, "Healthy", "Synced", "Reconciled", "Established", "Installed", "Succeeded",
		"Accepted", "Programmed", "ResolvedRefs":
		return true
	}
	return false
}

// isFailure excludes Degraded, which many operators report while they start. A failure ends a rollout at once.
func (c condition) isFailure() bool {
	return (c.isTrue() && (c.Type == "Stalled" || c.Type == "Failed")) || (c.Type == progressingCondition && c.Reason == deadlineExceededReason)
}

// isOngoingProgress tells two conventions apart. In that of Deployments, Progressing stays True after an update, and
// only its reason changes.
func (c condition) isOngoingProgress() bool {
	reason := string(c.Reason)
	isFinished := slices.ContainsFunc([]string{"Available", "Succeeded", "Complete", "Completed"}, func(suffix string) bool {
		return strings.HasSuffix(reason, suffix) && !strings.HasSuffix(reason, "Not"+suffix)
	})
	return c.Type == progressingCondition && c.isTrue() && !isFinished
}

func (c condition) describe(status HealthStatus) Health {
	message := "the " + c.Type + " condition is " + string(cmp.Or(c.Status, "Unknown"))
	return Health{Status: status, Message: message}.withCause(c.getCause())
}

// assessConditions requires every condition of a known type to be normal, and ignores the other types.
func assessConditions(all conditions, generation int64) Health {
	if i := slices.IndexFunc(all, func(c condition) bool { return c.isFailure() && !c.isStale(generation) }); i >= 0 {
		return all[i].describe(Failed)
	}
	ready := all.find(readyCondition)
	isReady := ready.isTrue() && !ready.isStale(generation)
	if ready.Type != "" && !ready.isTrue() && !ready.isStale(generation) {
		// Ready summarizes the others, so it has the most useful message.
		return ready.describe(Progressing)
	}
	for _, c := range all {
		isAbnormal := (c.isPositive() && !c.isTrue()) || c.isFailure() || (c.isOngoingProgress() && !isReady) ||
			(c.isTrue() && (c.Type == "Reconciling" || c.Type == "Degraded"))
		switch isStale := c.isStale(generation); {
		case isStale && isReady:
			// Some controllers update a condition only when its status changes.
		case isStale && (isAbnormal || c.isPositive()):
			return newProgressing("the %s condition refers to an earlier generation", c.Type)
		case isAbnormal:
			return c.describe(Progressing)
		}
	}
	return Health{}
}
