"""Would a drain end, and would each pod's replacement start? Pods are evicted and placed on paper."""
