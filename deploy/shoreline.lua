-- ShorelineNet's failsafe for ArduPilot Rover. Copy it to APM/scripts/ on the autopilot's card.
--
-- It holds the boat's position in Loiter while the scans are missing or blocked, or something ahead is about to
-- come inside the margin, and gives the mode back afterwards. It also refuses to arm without usable scans.

local MANUAL, HOLD, LOITER, AUTO, RTL, SMART_RTL, GUIDED = 0, 4, 5, 10, 11, 12, 15
local STEERS_ITSELF = { [AUTO] = true, [RTL] = true, [SMART_RTL] = true, [GUIDED] = true }
local LEFT_ALONE = { [MANUAL] = true, [HOLD] = true, [LOITER] = true }
local BY_RADIO, BY_GROUND_STATION = 1, 2
local CRITICAL, NOTICE = 2, 5
local SCANS_GOOD = 2
local SECTOR_COUNT = 8 -- clockwise from the bow, which is sector 0
local SECTORS_AHEAD = { [7] = true, [0] = true, [1] = true }

local PERIOD_MS = 100
local ANNOUNCE_MS = 1000
local RESUME_AFTER_MS = 1000 -- so that a view that comes and goes does not start and stop the boat
local RESUME_NEAR_AFTER_MS = 6000 -- long enough for ShorelineNet to tell a leaf on the lens from an obstacle
local MEMORY_LASTS_MS = 10000 -- at the least, with a plain satellite receiver
local PLAIN_VIEW_RAD = math.rad(30) -- either side of the bow
local NEAR_BEYOND_MARGIN_M = 2
local DETOUR_LASTS_MS = 1500 -- BendyRuler plans once a second
local SAME_PLACE_M, UNDER_WAY_M = 0.3, 1.5
local TOO_NEAR_INSIDE_M = 0.2 -- an ordinary stop overshoots the margin by less
local KEEP_IN_VIEW_M = 1 -- a thing at the margin's edge then lies 35 degrees off the bow
local STOPPING_S = 0.6 -- a stop takes as much water as this long at the present speed

-- A blocked scan stops the boat by itself, so a short blind spell needs no change of mode.
local NO_SCANS = { name = "no scans", patience_ms = 0 }
local BLIND = { name = "blind", patience_ms = 2000 }
local TOO_NEAR = { name = "obstacle too near", patience_ms = 100 }

local arming_id = arming:get_aux_auth_id()
local trouble_ms, calm_ms = 0, 0 -- how long each has lasted
local held = nil -- while this script holds the boat: in which mode, why, and the mode to give back
local recalled_by_person = false
local guided_target = nil
local aim = nil -- the place that Guided steers for, and where and how long ago it took that aim
local announced, announced_age_ms = nil, 0

local function is_too_near(bearing_rad, range_m, margin_m)
  local stopping_m = STOPPING_S * ahrs:groundspeed_vector():length()
  local least_m = margin_m - TOO_NEAR_INSIDE_M
  if param:get("OA_TYPE") ~= 0 then
    return range_m - stopping_m * math.cos(bearing_rad) < least_m
  end
  -- Without BendyRuler the boat would creep past, inside the margin. Stop it while the thing is still in view.
  local ahead_m, aside_m = range_m * math.cos(bearing_rad), range_m * math.abs(math.sin(bearing_rad))
  return aside_m < least_m and ahead_m - stopping_m < margin_m + KEEP_IN_VIEW_M
end

local function find_trouble(mode)
  if proximity:get_status() ~= SCANS_GOOD then
    return NO_SCANS
  end
  local margin_m = param:get("AVOID_MARGIN")
  local closed_sectors, too_near = 0, false
  for sector = 0, SECTOR_COUNT - 1 do
    local bearing_deg, range_m = proximity:get_object_angle_and_distance(sector)
    if range_m and range_m < margin_m then
      closed_sectors = closed_sectors + 1
    end
    if range_m and SECTORS_AHEAD[sector] then
      too_near = too_near or is_too_near(math.rad(bearing_deg), range_m, margin_m)
    end
  end
  if closed_sectors == SECTOR_COUNT then
    return BLIND
  end
  -- BendyRuler would drive on to turn away. A person at the sticks must stay free to back off.
  if too_near and STEERS_ITSELF[mode] then
    return TOO_NEAR
  end
  return nil
end

local function guard_arming()
  local trouble = find_trouble(MANUAL)
  if arming_id and trouble then
    arming:set_aux_auth_failed(arming_id, "Shoreline: " .. trouble.name)
  elseif arming_id then
    arming:set_aux_auth_passed(arming_id)
  end
end

-- Guided forgets its target on a change of mode, and a script can read only the place that the boat now steers for.
-- That may be BendyRuler's detour, which is near, and moves on with the boat each second.
local function note_guided_target(mode)
  local distance_m, here = vehicle:get_wp_distance_m(), ahrs:get_location()
  if mode ~= GUIDED or not here or not distance_m or distance_m == 0 then
    guided_target, aim = nil, nil
    return
  end
  local place = here:copy()
  place:offset_bearing(vehicle:get_wp_bearing_deg(), distance_m)
  if not aim or aim.place:get_distance(place) > SAME_PLACE_M then
    aim = { place = place, taken_at = here, age_ms = 0 }
  end
  aim.age_ms = aim.age_ms + PERIOD_MS
  local detour_m = param:get("OA_TYPE") == 0 and 0 or param:get("OA_BR_LOOKAHEAD") or math.huge
  local stays_put = aim.age_ms > DETOUR_LASTS_MS and aim.taken_at:get_distance(here) > UNDER_WAY_M
  if distance_m > detour_m + 1 or stays_put then
    guided_target = place
  end
end

local function hold(mode, trouble)
  -- Going back to Auto would start a finished mission again, and with MIS_RESTART any mission.
  local would_restart = mode == AUTO and (mission:state() == mission.MISSION_COMPLETE or param:get("MIS_RESTART") == 1)
  if not vehicle:set_mode(LOITER) then
    vehicle:set_mode(HOLD) -- Loiter needs a position
  end
  held = { mode = vehicle:get_mode(), trouble = trouble, resume = not would_restart and mode or nil }
  gcs:send_text(CRITICAL, "Shoreline: " .. trouble.name .. ", holding")
end

local function resume_after_ms()
  local _, nearest_m = proximity:get_closest_object()
  local is_near = nearest_m and nearest_m < param:get("AVOID_MARGIN") + NEAR_BEYOND_MARGIN_M
  return held.trouble == TOO_NEAR and is_near and RESUME_NEAR_AFTER_MS or RESUME_AFTER_MS
end

-- A thing beside the bow may be out of view, and only remembered. When that memory fades, the thing is still there.
local function stay_if_memory_may_fade(trouble)
  local bearing_deg = proximity:get_closest_object()
  local is_aside = trouble == TOO_NEAR and bearing_deg and math.cos(math.rad(bearing_deg)) < math.cos(PLAIN_VIEW_RAD)
  held.aside_ms = (held.aside_ms or 0) + (is_aside and PERIOD_MS or 0)
  if held.resume and held.aside_ms > MEMORY_LASTS_MS then
    held.resume = nil
    gcs:send_text(CRITICAL, "Shoreline: obstacle alongside, take over")
  end
end

local function resume()
  local mode = held.resume
  held = nil
  if not vehicle:set_mode(mode) then
    gcs:send_text(CRITICAL, "Shoreline: cannot resume")
  elseif mode == GUIDED and not (guided_target and vehicle:set_target_location(guided_target)) then
    gcs:send_text(CRITICAL, "Shoreline: send the Guided target again")
  else
    gcs:send_text(NOTICE, "Shoreline: resuming")
  end
end

local function guard_voyage(mode)
  if held and mode ~= held.mode then
    local reason = vehicle:get_control_mode_reason()
    recalled_by_person = reason == BY_RADIO or reason == BY_GROUND_STATION
    held, guided_target = nil, nil
  end
  local trouble = find_trouble(held and held.resume or mode)
  trouble_ms = trouble and trouble_ms + PERIOD_MS or 0
  calm_ms = trouble and 0 or calm_ms + PERIOD_MS
  recalled_by_person = recalled_by_person and trouble == NO_SCANS

  if held then
    held.trouble = trouble or held.trouble
    stay_if_memory_may_fade(trouble)
    if held.resume and calm_ms >= resume_after_ms() then
      resume()
    end
    return
  end
  note_guided_target(mode)
  -- Whoever calls a held boat home knows that it cannot see.
  local is_recalled = recalled_by_person and (mode == RTL or mode == SMART_RTL)
  if trouble and trouble_ms > trouble.patience_ms and not LEFT_ALONE[mode] and not is_recalled then
    hold(mode, trouble)
  end
end

-- A blocked scan would keep Loiter from working against a current. ShorelineNet withholds it while this says 1.
local function announce()
  local loitering = vehicle:get_mode() == LOITER and 1 or 0
  announced_age_ms = announced_age_ms + PERIOD_MS
  if loitering ~= announced or announced_age_ms >= ANNOUNCE_MS then
    announced, announced_age_ms = loitering, 0
    gcs:send_named_float("SHORELINE", loitering)
  end
end

local function update()
  if arming:is_armed() then
    guard_voyage(vehicle:get_mode())
  else
    held, recalled_by_person, trouble_ms = nil, false, 0
    guard_arming()
  end
  announce()
  return update, PERIOD_MS
end

return update()
