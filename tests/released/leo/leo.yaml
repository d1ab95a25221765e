agent:
  name: leo
  workspace: @HOME@/my leo
telegram:
  bot_token: @TOKEN@
  api_url: @API_URL@
  chat_id: '4242'
  group_id: '-1001234567890'
  topics:
    alerts: 3
tasks:
  heartbeat:
    schedule: 0,30 7-22 * * *
    prompt_file: HEARTBEAT.md
    silent: true
    enabled: true
  pills:
    at: "2099-01-31 09:00"
    prompt: "Remind me to take my pills."
    enabled: true
  club:
    schedule: "0 9 * * MON"
    prompt: "Sum up the club's chat."
    topic: alerts
    enabled: true
