-- Send Mammorank every mammogram and every object that may hold marks. It ignores its own results.
local ROUTED = { MG = true, PR = true, SR = true }

function OnStoredInstance(instanceId, tags)
  if ROUTED[tags.Modality] then
    local job = { Resources = { instanceId }, Synchronous = false }
    RestApiPost('/modalities/mammorank/store', DumpJson(job, true))
  end
end
