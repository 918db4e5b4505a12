{ requests[$1] += $2 }
END { for (status in requests) print status, requests[status] }
