# In a container, Mammorank is another host, and the browser is too, so it needs a password.
set -eu
: "${ORTHANC_PASSWORD:?Put ORTHANC_PASSWORD in .env}"
jq '.DicomModalities.mammorank.Host = "mammorank"
    | .RemoteAccessAllowed = true
    | .AuthenticationEnabled = true
    | .RegisteredUsers = {orthanc: env.ORTHANC_PASSWORD}' orthanc.json > running.json
exec /usr/sbin/Orthanc running.json
